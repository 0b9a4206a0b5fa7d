// Package blob keeps a directory of immutable, checksummed files, and knows
// nothing of what is in them.
//
// A blob is named after its content and never changes. A [List] is a blob that
// names others, and a manifest is the list at the top of one [Generation]. A
// [Builder] adds blobs and then replaces the small file that says which
// manifest is current, which is the only commit point. Readers hold their
// generation with a shared lock on its manifest, and whatever is neither held
// nor in the [History] is collected. Any number of processes may share a [Dir].
//
// docs/blob-format.md describes the files byte by byte.
package blob
