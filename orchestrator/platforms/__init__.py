"""Where tenants run: hosts, or Kubernetes."""
