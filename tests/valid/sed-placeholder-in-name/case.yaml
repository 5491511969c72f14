rule: kubernetes/invalid-volume
seen: error
why: A script replaces DISK_NAME with sed before it applies the file.
