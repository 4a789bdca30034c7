-- Makes an id ordinary again. Returns 1 if it was hot. A logical layout's entry is never deleted.
if is_logical or redis.call('DEL', hot) == 0 then
    return 0
end
-- A plain entry may have lain unseen behind the hot one, and a pin's load may be in flight.
redis.call('DEL', plain, lock)
publish_notice()
return 1
