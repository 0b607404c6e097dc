apiVersion: v2
name: temper
description: A coordinator for recipe search, and the workers that it starts as Jobs
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
