//go:build !linux

package stamp

// BeingWritten is always false. macOS does not tell, and on Windows a
// spreadsheet keeps its file open for writing long after it has saved it.
func BeingWritten(string) bool { return false }
