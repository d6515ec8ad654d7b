target_sources(lapse-cli PRIVATE
  calm.c canary.c changing_file.c clock.c complaint.c doubt.c input.c intake.c listener.c listing.c
  local.c options.c printer.c refusals.c rules.c signals.c state_file.c state_format.c udp.c
  watch.c http/access.c http/clients.c http/metrics.c http/requests.c http/server.c http/stream.c)
target_link_libraries(lapse-cli PRIVATE PkgConfig::libmicrohttpd -pthread)

if(TARGET lapse-store)
  target_sources(lapse-cli PRIVATE shared.c)
  target_link_libraries(lapse-cli PRIVATE lapse-store)
else()
  target_sources(lapse-cli PRIVATE no_store.c)
endif()
