# Read by "make dist", which sets the variables and runs nfpm in packaging/tools.
name: otelcol-claude
version: ${VERSION}
arch: ${ARCH}
section: admin
maintainer: The otelcol-claude authors
homepage: https://github.com/otelcol-claude/otelcol-claude
license: Apache-2.0
description: |
  Turns what Claude Code does into evidence
  An OpenTelemetry Collector distribution that records every prompt, tool call
  and model call, with secrets removed, in a ledger that shows any later change.
depends: [passwd]
recommends: [ca-certificates]
contents:
  - {src: "${STAGE}/otelcol-claude", dst: /usr/bin/otelcol-claude, expand: true}
  - {src: "${STAGE}/otelcol-claude-hook", dst: /usr/bin/otelcol-claude-hook, expand: true}
  - {src: ../../LICENSE, dst: /usr/share/doc/otelcol-claude/copyright}
  - {src: ../../docs, dst: /usr/share/doc/otelcol-claude/docs, type: tree}
  - {src: ../deb/otelcol-claude.service, dst: /usr/lib/systemd/system/otelcol-claude.service}
  - src: ../deb/otelcol-claude.env
    dst: /etc/otelcol-claude/otelcol-claude.env
    type: config|noreplace
    file_info: {mode: 0600} # it can hold a database password
scripts:
  postinstall: ../deb/postinst
  preremove: ../deb/prerm
