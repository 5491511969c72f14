rule: kubernetes/invalid-image
seen: error
why: OpenShift's image trigger replaces the blank image.
