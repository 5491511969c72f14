"""`rayfleet import`: from Kubernetes objects to a stack file that renders them.

Typed keys are guessed, and rendered. What still differs becomes a patch, and an object that even
then differs is kept whole under `rayfleet:manifests`. So no result depends on a guess being right.
"""
