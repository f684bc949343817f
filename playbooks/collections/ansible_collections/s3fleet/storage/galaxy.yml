---
namespace: s3fleet
name: storage
version: 1.0.0
description: Deploy s3fleet's tenants, check on them, and hand their keys to applications.
readme: README.md
authors: [The s3fleet project]
tags: [storage, infrastructure]
build_ignore: [.ansible]
