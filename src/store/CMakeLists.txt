lapse_library(lapse-store
  HEADERS ${PROJECT_SOURCE_DIR}/include/lapse/store.h
  SOURCES answer.c beat.c bytes.c events.c inbox.c known_keys.c link.c lookup.c outbox.c queries.c
          request.c retirements.c router.c sentinel.c settings.c store.c tls.c url.c
          ../interner/interner.c ../patterns/patterns.c
  LIBRARIES lapse PkgConfig::hiredis PkgConfig::openssl -pthread)
