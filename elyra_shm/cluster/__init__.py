"""The bucket and the KFP backend, each of which gives facts about attempts."""
