"""The impacts of changed objects on nodes, pods and data. One module for each subject."""
