# The deb and the rpm. build.sh sets the variables, and runs nfpm from the
# root of the repository.
name: ratetop
version: ${VERSION}
arch: ${GOARCH}
platform: linux
section: net
priority: optional
maintainer: The ratetop maintainers
description: |
  top for API quota
  Shows how much of an HTTP API's rate limit is left, whether it will last
  until the reset, and if calls fail, why and when to try again.
recommends:
  - ca-certificates
umask: 0o022
scripts:
  postinstall: packaging/postinstall.sh
  preremove: packaging/preremove.sh
contents:
  - { src: "${STAGE}/ratetop", dst: /usr/bin/ratetop, expand: true }
  - { src: "${STAGE}/ratetop.1.gz", dst: /usr/share/man/man1/ratetop.1.gz, expand: true }
  - { src: "${STAGE}/completions/ratetop.bash", dst: /usr/share/bash-completion/completions/ratetop, expand: true }
  - { src: "${STAGE}/completions/ratetop.fish", dst: /usr/share/fish/vendor_completions.d/ratetop.fish, expand: true }
  - { src: "${STAGE}/completions/ratetop.zsh", dst: /usr/share/zsh/vendor-completions/_ratetop, expand: true, packager: deb }
  - { src: "${STAGE}/completions/ratetop.zsh", dst: /usr/share/zsh/site-functions/_ratetop, expand: true, packager: rpm }
  - { src: packaging/ratetop.service, dst: /usr/lib/systemd/system/ratetop.service }
  - { dst: /etc/ratetop, type: dir }
  - { dst: /usr/share/ratetop, type: dir }
  - { src: config.example.toml, dst: /usr/share/ratetop/config.example.toml }
  - { src: packaging/alerts.yml, dst: /usr/share/ratetop/alerts.yml }
  - { dst: /usr/share/doc/ratetop, type: dir }
  - { src: "docs/*.md", dst: /usr/share/doc/ratetop/ }
