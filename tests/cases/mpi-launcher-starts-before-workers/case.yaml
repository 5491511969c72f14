source: https://github.com/volcano-sh/volcano/issues/2402
symptom: mpiexec fails because the workers are not up.
cause: Nothing makes the launcher wait for the workers, or try again.
mentions:
- dependsOn
