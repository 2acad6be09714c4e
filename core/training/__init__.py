"""Making CMDR-Embed: training questions, the CMCL loss, and a LoRA trainer for every encoder."""
