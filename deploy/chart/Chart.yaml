apiVersion: v2
name: owner-references-policy
description: Deploys owner-references-policy to Kubewarden, to Gatekeeper, or as Kubernetes' own admission policies
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
