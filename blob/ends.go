package blob

// ends says where each of a page's keys or records ends, in half the memory that
// they take in the file. Most of an open page is its ends, and what they do not
// take of the budget holds records.
type ends struct {
	low     []uint16 // bits of each
	carries []int32  // the items at which the rest goes up by one
}

// parseEnds also returns the last end. Each must be at least step past the one before.
func parseEnds(stored []byte, step int) (e ends, last int, ok bool) {
	e.low = make([]uint16, len(stored)/4)
	for i := range e.low {
		end := le.Uint32(stored[4*i:])
		if end > MaxFileSize || int(end) < last+step {
			return e, 0, false
		}
		for last = int(end); len(e.carries) < last>>16; {
			e.carries = append(e.carries, int32(i))
		}
		e.low[i] = uint16(end)
	}
	return e, last, true
}

// span returns where the i'th item starts and ends.
func (e *ends) span(i int) (start, end int) {
	if end = int(e.low[i]); i > 0 {
		start = int(e.low[i-1])
	}
	for _, at := range e.carries {
		if int(at) < i {
			start += 1 << 16
		}
		if int(at) <= i {
			end += 1 << 16
		}
	}
	return start, end
}

func (e *ends) size() int { return 2*len(e.low) + 4*cap(e.carries) }
