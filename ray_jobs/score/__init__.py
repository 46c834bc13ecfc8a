"""The batch job: plan what is new, score it on Ray Data, and commit it to the output folder."""
