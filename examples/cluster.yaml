# The two nodes of compose.yaml. Register tools in the console, or list them under `registry`.
store: postgresql://postgres@postgres:5432/postgres
redis: redis://redis:6379/0
users:
  - {name: admin, token: "${REACH_ADMIN_TOKEN}", roles: [admin]}
