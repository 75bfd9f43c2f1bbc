description: Reports on the npm project in the current folder. It needs no model and no key.

inputs:
  out: { type: string, default: release-report.md, description: Where the report is written. }

goals:
  - name: release-report
    phrases: [prepare a release report, write a release report]
    needs: [report]
    outputs:
      report: ${{ facts.report.path }}
      commits: ${{ size(facts.commits.lines) }}
      packages: ${{ facts.packages.count }}

  - name: licence-check
    phrases: [check the licences, check the licenses]
    needs: [verdict]

actions:
  - taskId: manifest
    name: Read package.json
    provides: [project]
    type: tool
    tool: read_file
    inputs: { path: package.json }
    outputs:
      name: ${{ fromJson(output.text).?name.orValue('this project') }}
      version: ${{ fromJson(output.text).?version.orValue('unversioned') }}

  # git exits with 128 when there is no tag, no commit or no repository. The report says so instead of failing.
  - taskId: last-tag
    name: Find the previous release
    provides: [tag]
    type: script
    idempotent: true
    estimate: { duration: 0.1s }
    inputs:
      command: [git, describe, --tags, --abbrev=0, HEAD^]
      okExitCodes: [0, 128]
    outputs:
      name: ${{ output.stdout.trim() }}

  - taskId: history
    name: List the commits since then
    provides: [commits]
    type: script
    idempotent: true
    estimate: { duration: 0.1s }
    inputs:
      command:
        - git
        - log
        - --format=%h %s
        - "${{ facts.tag.name == '' ? 'HEAD' : 'refs/tags/' + facts.tag.name + '..HEAD' }}"
        - --
        - .
      okExitCodes: [0, 128]
    outputs:
      lines: ${{ output.stdout.split('\n').filter(line, line != '') }}

  - taskId: packages
    name: Count the locked packages by licence
    provides: [packages]
    type: script
    idempotent: true
    estimate: { duration: 0.3s }
    inputs:
      command: [node]
      stdin: |
        const fs = require('node:fs');
        const file = ['npm-shrinkwrap.json', 'package-lock.json'].find(fs.existsSync);
        const lock = file ? JSON.parse(fs.readFileSync(file, 'utf8').trim()) : {};
        const nested = (all = {}) => Object.entries(all).flatMap((one) => [one, ...nested(one[1].dependencies)]);
        const locked = lock.packages
          ? Object.entries(lock.packages).filter(([path, { link }]) => path.includes('node_modules/') && !link)
          : nested(lock.dependencies);
        const counts = new Map(), doubtful = new Set();
        for (const [path, { license, dev }] of locked) {
          const licence = [license ?? 'unknown'].flat().map((one) => one.type ?? one).join(' OR ');
          counts.set(licence, (counts.get(licence) ?? 0) + 1);
          if (!dev && /GPL|SSPL|BUSL|UNLICENSED|SEE LICEN|unknown/i.test(licence))
            doubtful.add(`${path.split('node_modules/').at(-1)} (${licence})`);
        }
        const licences = [...counts].sort((a, b) => b[1] - a[1]).map(([name, count]) => ({ name, count }));
        console.log(JSON.stringify({ file, count: locked.length, licences, doubtful: [...doubtful] }));
    outputs:
      file: ${{ fromJson(output.stdout).?file.orValue('no lock file') }}
      count: ${{ fromJson(output.stdout).count }}
      licences: ${{ fromJson(output.stdout).licences }}
      doubtful: ${{ fromJson(output.stdout).doubtful }}

  # Both branches provide `verdict`, so whoever needs it gets the output of the one that ran.
  - taskId: any-doubts
    name: Does a shipped package have a copyleft or unknown licence?
    type: conditional
    inputs:
      if: size(facts.packages.doubtful) > 0
      then: [flag]
      else: [clear]

  - taskId: flag
    name: List them for review
    provides: [verdict]
    type: tool
    tool: echo
    inputs:
      text: |-
        These packages are shipped, and need a look at their licence:

        ${{ facts.packages.doubtful.map(name, '- ' + name).join('\n') }}

  - taskId: clear
    name: Note that there is none
    provides: [verdict]
    type: tool
    tool: echo
    inputs:
      text: No shipped package in the lock file has a copyleft or unknown licence.

  - taskId: sign-off
    provides: [approved]
    type: approval
    inputs:
      prompt: Sign off this release report?
      data: |
        # Release report: ${{ facts.project.name }} ${{ facts.project.version }}

        ## Changes

        Commits since ${{ facts.tag.name == '' ? 'the start' : facts.tag.name }}: ${{ size(facts.commits.lines) }}${{ size(facts.commits.lines) > 15 ? '. The latest:' : '' }}

        ${{ facts.commits.lines.slice(0, 15).map(line, '- ' + line.replace('<', '&lt;')).join('\n') }}

        ## Packages

        Locked packages: ${{ facts.packages.count }} (${{ facts.packages.file }})

        | Licence | Packages |
        | --- | --- |
        ${{ facts.packages.licences.map(one, '| ' + one.name + ' | ' + string(one.count) + ' |').join('\n') }}

        ${{ facts.verdict.text }}

  # It writes the gate's data, so the file holds exactly what was approved, with any edit that the approver made.
  - taskId: report
    name: Write the report
    provides: [report]
    type: tool
    tool: write_file
    inputs:
      path: ${{ inputs.out }}
      content: ${{ facts.approved.data }}
