"""Reading and editing .pipeline files and compiled YAML, with neither Elyra nor KFP."""
