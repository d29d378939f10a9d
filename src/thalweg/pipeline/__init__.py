"""The one core that the nodes, the replay, the trials and users' programs all drive."""
