// Package persist keeps what a game server cannot rebuild: a player's gold, a
// boss's respawn time, the items on a map's floor.
//
// The game declares typed variables in a [Schema] and changes them in memory. A
// background writer saves everything that changed, in one transaction, every
// second. Only calls that take a context do I/O, so a tick never waits for a
// database.
//
//   - [Global] is one value, and [Keyed] a table of them. Both are shared: they
//     are loaded by [Open], and every server sees them.
//   - [Owned] is one value per owner, such as a player or a map. An owner is in
//     memory on one server, from [Store.Join] to [Owner.Leave].
//   - [Store.Atomic] changes several values, to be saved whole or not at all.
//   - [Message] changes an owner who may be absent or on another server.
//   - [IDs] gives numbers that are unique across servers and restarts.
//   - [Store.Poll], called on the tick, runs the game's handlers.
//
// Values are copied on the way in and on the way out, so the game never shares a
// map or slice with the writer. Everything but a [Schema] under construction and
// a [Tx] is safe for concurrent use.
//
// The subpackages files, sqlite, mysql and mongodb hold the backends. With
// [Options.Network], several servers can share one of the last two.
package persist
