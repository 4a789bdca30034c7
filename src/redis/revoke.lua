-- Revokes one id. Returns 1 if it is hot.
return revoke(lock, plain, hot, ARGV[2])
