# Bundles web/ into one file, and defines the library embedded_web that holds it.
find_program(NPM npm REQUIRED)
find_program(NODE NAMES node nodejs REQUIRED)
set(web "${PROJECT_SOURCE_DIR}/web")
set(web_packages "${web}/node_modules/.package-lock.json")
set(web_bundle "${PROJECT_BINARY_DIR}/web.bundle")
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS "${web}/src/*")

add_custom_command(
  OUTPUT "${web_packages}"
  COMMAND "${NPM}" ci --silent --no-audit --no-fund --ignore-scripts
  DEPENDS "${web}/package-lock.json"
  WORKING_DIRECTORY "${web}"
  VERBATIM)
add_custom_command(
  OUTPUT "${web_bundle}"
  COMMAND "${NODE}" build.mjs "${web_bundle}"
  DEPENDS "${web_packages}" "${web}/build.mjs" ${web_sources}
  WORKING_DIRECTORY "${web}"
  VERBATIM)
shunter_embed(embedded_web "${web_bundle}")
