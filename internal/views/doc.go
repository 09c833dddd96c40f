// Package views answers questions about many runs from tables that follow the ledger.
// The tables hold nothing that the ledger does not, and no verdict rests on them.
//
// The follower works in two stages, both off the commit path. Filing reads proved entries
// in order, appends a small fact for each, and marks its run stale: its cost for an entry
// depends on nothing else. Settling folds all of a stale run's facts and brings the run's
// other rows into line. It can be repeated at will, so erasing and checking are settling too.
// Outputs are never copied: queries read them from the ledger.
//
//	database.go, sqlite.go, postgres.go, state.go   storage
//	fact.go, passage.go, chunk.go, file.go          filing
//	fold.go, snapshot.go, block.go, settle.go       settling
//	follow.go, await.go, check.go                   when each is done
//	filter.go, answers.go, and the rest             the queries
package views
