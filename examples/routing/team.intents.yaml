# team.intents.yaml: what an engineering team asks of its advisers. Highest priority first.
intents:
  - name: clarify
    agent: lead
    userNeeds: Help in saying what they want
    expects: What is to be built, for whom, why, and within what limits
    probeFor: [Who will use it, What problem it solves, Limits]
    conflictsWith: '*'

  - name: decide
    agent: lead
    patterns: [Should I use X or Y, Help me decide, Pros and cons of]
    signals: [The user names alternatives]
    userNeeds: One recommendation, with its reason
    expects: A comparison on the criteria that matter
    probeFor: [Criteria, How hard it is to undo]
    requiresFirstIfVague: clarify
    evolvesTo: design

  - name: validate
    agent: reviewer
    patterns: [What could go wrong with, Is my plan solid, Am I missing anything]
    signals: [The user has an existing plan]
    userNeeds: The weak points, before they cost anything
    expects: Risks in order of severity
    probeFor: [Untested assumptions, The way back]
    requiresFirstIfVague: clarify

  - name: consult
    agent: lead
    patterns: [Help me with, I'm stuck on]
    signals: [The user has a specific problem]
    userNeeds: A way forward
    expects: Next steps
    probeFor: [What has been tried]
    requiresFirstIfVague: clarify

  - name: design
    patterns: [How should I build, What architecture should I use]
    signals: [Scale or requirements mentioned]
    userNeeds: A design that the team can build
    expects: The parts, how they connect, and what was traded away
    probeFor: [Scale, What exists already]
    requiresFirstIfVague: clarify
    evolvesTo: validate
    subIntents:
      - name: system-design
        agent: architect
        keywords: [system, API, database, queue, infrastructure]
        skills: [capacity-planning]
      - name: product-design
        agent: designer
        keywords: [onboarding, user flow, screen, navigation]
