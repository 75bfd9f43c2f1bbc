connections:
  billing: sqlite:billing.db # read-only, like every connection that does not say otherwise
  billing-admin: { url: 'sqlite:billing.db', writable: true } # only seed.plan.yaml uses it
secrets: [PAYMENTS_KEY]
allow:
  hosts: [127.0.0.1]
  scripts: false
