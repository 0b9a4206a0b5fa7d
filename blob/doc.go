// Package blob keeps a directory of immutable, checksummed, memory-mapped
// files, and knows nothing of what is in them.
//
// A blob is named after its content and never changes. A manifest lists the
// blobs of one [Generation]. A [Builder] adds blobs and then publishes a
// manifest, which is the only commit point. Readers hold their generation with
// a shared lock on its manifest, and whatever no held manifest names is
// collected. Any number of processes may share a [Dir].
//
// docs/blob-format.md describes the files byte by byte.
package blob
