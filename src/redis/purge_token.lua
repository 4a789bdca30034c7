-- Sets an entity's purge token, KEYS[1], to ARGV[1].
redis.call('DEL', KEYS[1]) -- so that the SET runs when Redis is out of memory
redis.call('SET', KEYS[1], ARGV[1])
return 1
