"""A team's namespace, RBAC, network policy and admission policy."""
