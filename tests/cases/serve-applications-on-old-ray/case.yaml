source: https://github.com/ray-project/ray/pull/65336
symptom: The Serve application cannot be deployed.
cause: serveConfigV2 needs the multi-application API, which Ray 2.3.0 lacks.
mentions:
- 2.3.0
