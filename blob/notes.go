package blob

// Stamps returns what the last build gave to SetStamps, or nil.
func (b *Builder) Stamps() []byte { return b.note(stampsName) }

// Origin returns what the last pull gave to SetOrigin, or nil.
func (b *Builder) Origin() []byte { return b.note(originName) }

func (b *Builder) note(name string) []byte {
	data, err := b.dir.fs.ReadFile(b.dir.join(name))
	if under := b.dir.under; err != nil && under != nil {
		data, _ = b.dir.fs.ReadFile(under.dir.join(name))
	}
	head, _ := unseal(data)
	return head
}

// SetStamps keeps some bytes for the next build. They may be lost, and so must only save it work.
func (b *Builder) SetStamps(stamps []byte) { _ = b.setNote(stampsName, stamps) }

// SetOrigin keeps some bytes for the next pull. They are durable before the next commit is.
func (b *Builder) SetOrigin(origin []byte) error {
	b.unsynced = append(b.unsynced, originName)
	return b.setNote(originName, origin)
}

func (b *Builder) setNote(name string, note []byte) error {
	data := append(make([]byte, headerSize, headerSize+len(note)), note...)
	unfinished, err := b.start(seal(data, 0, 0, len(data)).data, writable)
	if err != nil {
		return err
	}
	return b.dir.fs.Rename(b.dir.join(unfinished), b.dir.join(name))
}
