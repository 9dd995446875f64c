apiVersion: v2
name: tomoseg
description: Segmentation of tomographic scans on GPU and CPU nodes
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.27.0-0"
