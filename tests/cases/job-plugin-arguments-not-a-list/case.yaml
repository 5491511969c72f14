source: https://github.com/volcano-sh/volcano/issues/573
symptom: The job breaks Volcano's controller.
cause: The ssh plugin's arguments are one string instead of a list.
mentions:
- ssh
