"""Rules on KubeRay's objects, and on the settings that they pass to Ray."""
