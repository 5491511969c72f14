source: https://github.com/volcano-sh/volcano/issues/5827
symptom: A job of high priority never preempts.
cause: gangPreempt and gangReclaim are not registered actions, so the configuration is refused.
mentions:
- gangPreempt
