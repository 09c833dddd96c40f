package secretredactionprocessor

import "github.com/otelcol-claude/otelcol-claude/internal/testenv"

// The generated TestMain calls this, and cannot import anything.
func useScratchHome() { testenv.ScratchProcess() }
