goal: Make a billing database with twelve duplicate charges
tasks:
  - taskId: table
    type: sql
    idempotent: true
    inputs:
      connection: billing-admin
      query: create table if not exists duplicates (id text primary key, amount integer not null, day text not null)
  - taskId: rows
    type: sql
    dependsOn: [table]
    idempotent: true
    inputs:
      connection: billing-admin
      query: |
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 12)
        insert or ignore into duplicates
        select format('ch_%02d', i), 500 * i, date('2025-12-29', i || ' days') from n
