source: https://github.com/volcano-sh/volcano/issues/4439
symptom: A job of high priority never preempts one of low priority.
cause: The gang plugin votes on victims and protects every pod of a job whose minAvailable equals its replicas.
mentions:
- gang
