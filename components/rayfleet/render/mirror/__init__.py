"""Points the images of pods and charts at a cluster's image mirror."""
