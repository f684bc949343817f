"""Pure decisions about tenants on Kubernetes."""
