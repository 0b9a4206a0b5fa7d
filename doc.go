// Package tempcache keeps a game's maps and tables a memory-mapped read
// away, and in memory only while players use them.
//
// [Open] reads the world once, from its database and files, into immutable
// blobs under _temp/. After that:
//
//   - [Bind] gives a [Table] that reads records into your own struct.
//     [BindKey] does so by any key, and [BindGroup] by a value that rows share.
//   - [Cache.Enter] gives a [Zone]: a map that stays loaded until its players leave.
//   - [Cache.Reload] brings in edits while the game runs, if they are sound.
//   - [Cache.View] reads several tables and maps of one generation.
//
// Whatever is not used leaves memory after a while, or sooner if the budget
// needs the room.
//
// # How long values live
//
// Everything that this package returns stays valid for as long as you keep it:
// past eviction, Reload and Close. Only a [Snapshot] ends with its View.
// What [Table.Get] returns is yours to change. What [Table.Shared] returns
// must not be changed.
//
// Everything is safe for concurrent use. After Close, calls return [ErrClosed].
//
// The cache holds only what can be rebuilt. For what must survive a restart,
// see package persist.
package tempcache
