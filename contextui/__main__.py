from contextui.cli import main

main()
