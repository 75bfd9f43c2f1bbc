# Needed only for `route --run`. Each agent is the default model with a role of its own.
agents:
  lead: { system: You lead an engineering team. Give one recommendation and its reason. }
  architect: { system: You design systems that a small team can run. }
  designer: { system: You design product flows. }
  reviewer: { system: You look for what will go wrong. }
