"""The pods that charts and EKS add-ons create, derived from their values.

Rules cannot run Helm, so each chart has a function that says which values size and place its pods.
`tests/e2e/test_installed_pods.py` holds them to what Helm renders.
"""
