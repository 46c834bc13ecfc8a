"""The `newsprism` command. Each command imports torch and Ray only when it runs."""
