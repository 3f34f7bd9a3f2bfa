# Artifact Hub reads this file, and artifacthub-pkg.yml, from the repository's root.
# It assigns the ID when the repository is registered. Put that ID here to be shown as a verified publisher.
repositoryID: ""
