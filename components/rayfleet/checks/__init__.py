"""The rule engine, its rules, and the models that they read objects through."""
