from magloc_ros.cli.main import main

main()
