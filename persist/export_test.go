package persist

// SkipIDs uses up n ids, in less time than drawing them takes.
func SkipIDs(s *Store, ids IDSource, n int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pool := s.ids[ids.v]
	_, _ = pool.next()
	pool.current.last += n - 1
}
