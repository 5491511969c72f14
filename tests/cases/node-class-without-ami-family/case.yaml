source: https://github.com/zopdev/opentofu-modules/pull/274
symptom: The API server refuses the EC2NodeClass.
cause: Without an alias it needs amiFamily.
mentions:
- amiFamily
