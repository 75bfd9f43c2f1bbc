agents:
  # A stand-in that needs no key. For a real one: [claude, -p, --permission-mode, acceptEdits]
  developer: { command: [node, agent.mjs] }
allow: { scripts: true }
